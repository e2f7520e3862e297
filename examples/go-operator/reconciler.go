package main

import (
	"context"
	"crypto/rand"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const finalizer = "example.com/record"

type reconciler struct {
	client.Client
	// live reads from the apiserver, where Client reads from a cache that may be behind.
	live    client.Reader
	records Records
	planted map[Bug]bool
	// Only the bugs keep anything in memory. One worker reconciles, so these need no lock.
	configured map[types.UID]int64
	passwords  map[types.UID]bool
	notices    map[types.UID]bool
}

func addReconciler(manager ctrl.Manager, planted map[Bug]bool, records Records) error {
	deletions := predicate.Funcs{DeleteFunc: func(deleted event.DeleteEvent) bool {
		return !planted[IgnoredTombstone] || !deleted.DeleteStateUnknown
	}}
	return ctrl.NewControllerManagedBy(manager).
		For(&Database{}).
		Owns(&corev1.Secret{}).
		Owns(&corev1.ConfigMap{}, builder.WithPredicates(deletions)).
		Owns(&corev1.Service{}).
		Owns(&appsv1.Deployment{}).
		Complete(&reconciler{
			Client:     manager.GetClient(),
			live:       manager.GetAPIReader(),
			records:    records,
			planted:    planted,
			configured: map[types.UID]int64{},
			passwords:  map[types.UID]bool{},
			notices:    map[types.UID]bool{},
		})
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// A record made for a Database that is already gone would never be removed, so this is a live read.
	db := &Database{}
	reader := r.live
	if r.planted[EagerAdoption] {
		reader = r.Client
	}
	if err := reader.Get(ctx, request.NamespacedName, db); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !db.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, r.finalize(ctx, db)
	}
	steps := []func(context.Context, *Database) error{
		r.ensureFinalizer, r.ensureRecord, r.ensureSecret, r.ensureConfig, r.start, r.ensureMetrics, r.ensureDeployment,
	}
	for _, step := range steps {
		if err := step(ctx, db); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, nil
}

func (r *reconciler) ensureFinalizer(ctx context.Context, db *Database) error {
	if !controllerutil.AddFinalizer(db, finalizer) {
		return nil
	}
	return r.Update(ctx, db)
}

func (r *reconciler) ensureRecord(ctx context.Context, db *Database) error {
	if db.Status.Record != "" {
		return nil
	}
	db.Status.Record = string(db.UID)
	if r.planted[RandomRecord] {
		db.Status.Record = rand.Text()
	}
	if err := r.records.Put(db.Status.Record, db.Name); err != nil {
		return err
	}
	return r.Status().Update(ctx, db)
}

// start makes the Service and leaves the first phase.
func (r *reconciler) start(ctx context.Context, db *Database) error {
	if r.planted[EarlyStatus] {
		if db.Status.Phase != "" {
			return nil
		}
		if err := r.setPhase(ctx, db, "Starting"); err != nil {
			return err
		}
		return r.ensureService(ctx, db)
	}
	if err := r.ensureService(ctx, db); err != nil || db.Status.Phase != "" {
		return err
	}
	return r.setPhase(ctx, db, "Starting")
}

// finish leaves the phase Starting, once the Deployment is available.
func (r *reconciler) finish(ctx context.Context, db *Database) error {
	if r.planted[TrustedCache] {
		found, err := ownedSecrets(ctx, r.Client, db)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return r.setPhase(ctx, db, "Failed")
		}
	}
	return r.setPhase(ctx, db, "Ready")
}

func (r *reconciler) setPhase(ctx context.Context, db *Database, phase string) error {
	db.Status.Phase = phase
	return r.Status().Update(ctx, db)
}

func (r *reconciler) finalize(ctx context.Context, db *Database) error {
	if !controllerutil.RemoveFinalizer(db, finalizer) {
		if r.planted[UndyingChild] {
			return r.ensureConfig(ctx, db)
		}
		return nil
	}
	// The status may never have been written, so the sound name is worked out again.
	record := string(db.UID)
	if r.planted[RandomRecord] {
		record = db.Status.Record
	}
	if r.planted[EarlyFinalizer] {
		if err := r.Update(ctx, db); err != nil {
			return err
		}
		return r.records.Remove(record)
	}
	if err := r.records.Remove(record); err != nil {
		return err
	}
	if err := r.Update(ctx, db); err != nil || !r.planted[LateChild] {
		return err
	}
	return r.ensureConfig(ctx, db)
}
