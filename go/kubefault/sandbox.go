package kubefault

import (
	"fmt"
	"os"
	"syscall"
	"testing"
)

// sandboxedVariable holds the path of the test binary that Sandbox has started again.
const sandboxedVariable = "KUBEFAULT_GO_SANDBOXED"

// Sandbox runs a package's tests against a control plane of their own, and keeps them from every
// other cluster. Call it first in TestMain. The flags are those that go with --sandbox:
//
//	func TestMain(m *testing.M) {
//		os.Exit(kubefault.Sandbox(m, "--apply", "../../config/crd/bases"))
//	}
//
// By the time that TestMain runs, clientcmd has fixed the path of ~/.kube/config, and any package
// may have read a kubeconfig. So the process becomes `kubefault run --sandbox`, which starts the
// test binary afresh. There Sandbox runs the tests, and returns their exit code.
func Sandbox(m *testing.M, flags ...string) int {
	self, err := os.Executable()
	if err == nil && os.Getenv(sandboxedVariable) == self {
		return m.Run()
	}
	if err == nil {
		err = restartInSandbox(self, flags)
	}
	fmt.Fprintf(os.Stderr, "kubefault: cannot start a sandbox: %v\n", err)
	return 1
}

// restartInSandbox returns only if it fails.
func restartInSandbox(self string, flags []string) error {
	binary, err := findBinary()
	if err != nil {
		return err
	}
	if err := os.Setenv(sandboxedVariable, self); err != nil {
		return err
	}
	words := append([]string{binary, "run", "--sandbox"}, flags...)
	words = append(words, "--", self)
	words = append(words, os.Args[1:]...)
	return syscall.Exec(binary, words, os.Environ())
}
