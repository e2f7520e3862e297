// Package sealed finds a cluster in each way that a Go test does. With UNSEALED set, it starts no sandbox.
package sealed

import (
	"os"
	"os/exec"
	"testing"

	"github.com/OWNER/kubefault/go/kubefault"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
)

var configuredAtInit = config.GetConfigOrDie()

func TestMain(m *testing.M) {
	if os.Getenv("UNSEALED") != "" {
		os.Exit(m.Run())
	}
	os.Exit(kubefault.Sandbox(m, "--setup", "touch was-set-up"))
}

func visit(t *testing.T, config *rest.Config, err error) {
	if err != nil {
		t.Fatal(err)
	}
	if _, err := discovery.NewDiscoveryClientForConfigOrDie(config).ServerVersion(); err != nil {
		t.Fatal(err)
	}
}

func TestConfiguredAtInit(t *testing.T) {
	visit(t, configuredAtInit, nil)
}

func TestRecommendedHomeFile(t *testing.T) {
	found, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	visit(t, found, err)
}

func TestGetConfigWithoutKubeconfig(t *testing.T) {
	t.Setenv("KUBECONFIG", "")
	found, err := config.GetConfig()
	visit(t, found, err)
}

func TestChildProcess(t *testing.T) {
	if output, err := exec.Command("sh", "-c", os.Getenv("WAYS")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
