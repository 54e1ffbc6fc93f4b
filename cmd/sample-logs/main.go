// Command sample-logs creates the sample indices logs and hosts on a scratch node.
package main

import (
	"log"
	"os"

	"pplproxy/internal/sample"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: sample-logs URL")
	}
	for _, index := range sample.Demo("", 20_000) {
		if err := index.Load(os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}
}
