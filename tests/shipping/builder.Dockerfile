# A stand-in for the Rust image, which the sandbox cannot pull. Its cargo installs a binary that is already built.
ARG BASE
FROM $BASE
COPY dnsdrill /prebuilt/dnsdrill
COPY cargo /usr/local/bin/cargo
