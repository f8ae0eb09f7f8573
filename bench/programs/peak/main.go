// Command peak runs a program and writes the most bytes of memory that it, or any
// child of it, held: peak REPORT PROGRAM ARGS...
package main

import (
	"log"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
)

func main() {
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	if err := os.WriteFile(os.Args[1], strconv.AppendInt(nil, peak, 10), 0o600); err != nil {
		log.Fatal(err)
	}
}
