package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"sandbar/engine/enginetest"
	"sandbar/providers/all/emulated"
	"sandbar/providers/emulate"
)

// serve runs one vendor's emulator until it is interrupted.
func serve(ctx context.Context) error {
	usage := fmt.Errorf("usage: go run ./bench serve PROVIDER [--listen ADDR], where PROVIDER is one of %v", enginetest.Vendors())
	if len(os.Args) < 3 {
		return usage
	}
	emulator, ok := emulated.Find(os.Args[2])
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	address := flags.String("listen", "127.0.0.1:0", "listen at this `address`; whoever reaches it can run commands in local sandboxes")
	if err := flags.Parse(os.Args[3:]); err != nil || !ok || flags.NArg() > 0 {
		return usage
	}
	server, err := emulate.Listen(emulator, *address)
	if err != nil {
		return err
	}
	account := server.Account(server.URL)
	fmt.Printf("The %s emulator listens at %s. Its sandboxes end with it.\n\n", emulator.Definition.Title, server.URL)
	fmt.Printf("In ~/.config/sandbar/config.jsonc:\n  {\"accounts\": {\"emulated\": %s}}\n", account.Config())
	if variables := account.Environ(); len(variables) > 0 {
		fmt.Println("In the environment:\n  export " + strings.Join(variables, " "))
	}
	fmt.Println("Then:\n  sandbar run --account emulated -- ls")
	<-ctx.Done()
	return server.Close()
}
