// Looks names up as net.Dial does. docs/probes.md has the protocol.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
)

func lookUp(name string) string {
	found, err := net.DefaultResolver.LookupIPAddr(context.Background(), name)
	var failure *net.DNSError
	switch {
	case err == nil:
		reply := "ok"
		for _, address := range found {
			reply += " " + address.IP.String()
		}
		return reply
	case errors.As(err, &failure) && failure.IsNotFound:
		return "error nxdomain"
	case failure != nil && failure.IsTimeout:
		return "error timeout"
	case strings.Contains(err.Error(), "connection refused"):
		return "error rejected"
	default:
		return "error " + err.Error()
	}
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		id, name, _ := strings.Cut(lines.Text(), " ")
		go func() { fmt.Println(id, lookUp(name)) }()
	}
}
