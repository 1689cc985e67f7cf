#!/bin/sh
set -x
TOKEN=Canary-in-a-script
echo "$TOKEN" https://me:Canary-in-a-url@registry.test
