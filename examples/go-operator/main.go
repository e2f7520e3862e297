// A small controller-runtime operator to try kubefault on. It is sound, unless --bug plants some of
// the mistakes that real operators make.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	planted := map[Bug]bool{}
	flag.Func("bug", fmt.Sprint("a mistake to make, one of ", bugs, " (repeatable)"), func(name string) error {
		if !slices.Contains(bugs, Bug(name)) {
			return fmt.Errorf("write one of %v", bugs)
		}
		planted[Bug(name)] = true
		return nil
	})
	records := flag.String("records", "$KUBEFAULT_DIR/records", "the folder that stands for a service outside the cluster")
	elect := flag.Bool("leader-elect", false, "work only while holding a lease")
	flag.Parse()
	ctrl.SetLogger(zap.New())

	if err := run(planted, Records(os.ExpandEnv(*records)), *elect); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(planted map[Bug]bool, records Records, elect bool) error {
	ctx := ctrl.SetupSignalHandler()
	config := ctrl.GetConfigOrDie()
	if elect && planted[SplitBrain] {
		winForEver(ctx, config)
		elect = false
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                  newScheme(),
		Metrics:                 metrics.Options{BindAddress: "0"},
		LeaderElection:          elect,
		LeaderElectionID:        leaseName,
		LeaderElectionNamespace: "default",
	})
	if err != nil {
		return err
	}
	if err := addReconciler(manager, planted, records); err != nil {
		return err
	}
	return manager.Start(ctx)
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	if err := clientgoscheme.AddToScheme(scheme); err != nil {
		panic(err)
	}
	addDatabaseTypes(scheme)
	return scheme
}
