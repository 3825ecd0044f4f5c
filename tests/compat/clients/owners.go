// Usage: owners groupcache|gomemcache KEY_FILE NODE...
// Joins the nodes one by one, and after each join prints the owner of every key.
// The file has a key on each line, in hex.
package main

import (
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/bradfitz/gomemcache/memcache"
	"github.com/golang/groupcache/consistenthash"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	client, nodes := os.Args[1], os.Args[3:]
	text, err := os.ReadFile(os.Args[2])
	check(err)
	ring := consistenthash.New(50, nil) // as groupcache's HTTPPool makes it
	var servers memcache.ServerList
	for i, node := range nodes {
		if client == "groupcache" {
			ring.Add(node)
		} else {
			check(servers.SetServers(nodes[:i+1]...))
		}
		for _, line := range strings.Split(strings.TrimSuffix(string(text), "\n"), "\n") {
			key, err := hex.DecodeString(line)
			check(err)
			if client == "groupcache" {
				fmt.Println(ring.Get(string(key)))
			} else {
				server, err := servers.PickServer(string(key))
				check(err)
				fmt.Println(server)
			}
		}
	}
}
