// Command site listens at an address, prints it, and answers /N with N bytes.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
)

func main() {
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	content := make([]byte, 64<<20)
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.ParseUint(r.URL.Path[1:], 10, 27)
		w.Header().Set("Content-Length", strconv.FormatUint(size, 10))
		_, _ = w.Write(content[:size])
	})))
}
