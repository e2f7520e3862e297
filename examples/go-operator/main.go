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

// A Bug is a mistake that shows only when something goes wrong.
type Bug string

const (
	// BlindRetry repeats a create with generateName without looking whether the first one landed.
	BlindRetry Bug = "blind-retry"
	// EarlyStatus says that the Service is there before making it, and believes itself later.
	EarlyStatus Bug = "early-status"
	// RandomRecord names an outside record at random, so that only the status can find it again.
	RandomRecord Bug = "random-record"
	// IgnoredTombstone drops the deletions that an informer learns of by listing again.
	IgnoredTombstone Bug = "ignored-tombstone"
	// TrustedCache gives up for good on a Secret that the cache does not hold yet.
	TrustedCache Bug = "trusted-cache"
	// EarlyFinalizer lets a Database go before its outside record has been removed.
	EarlyFinalizer Bug = "early-finalizer"
)

var bugs = []Bug{BlindRetry, EarlyStatus, RandomRecord, IgnoredTombstone, TrustedCache, EarlyFinalizer}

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
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:                  newScheme(),
		Metrics:                 metrics.Options{BindAddress: "0"},
		LeaderElection:          elect,
		LeaderElectionID:        "database-operator",
		LeaderElectionNamespace: "default",
	})
	if err != nil {
		return err
	}
	if err := addReconciler(manager, planted, records); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	if err := clientgoscheme.AddToScheme(scheme); err != nil {
		panic(err)
	}
	addDatabaseTypes(scheme)
	return scheme
}
