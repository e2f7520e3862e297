package main

import (
	"context"
	"crypto/rand"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const ownerLabel = "example.com/owner"

func (r *reconciler) ensureSecret(ctx context.Context, db *Database) error {
	// The name is generated, so the apiserver would accept a second one. Only a live read can tell.
	found, err := hasSecret(ctx, r.live, db)
	if err != nil || found {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: db.Name + "-",
			Namespace:    db.Namespace,
			Labels:       map[string]string{ownerLabel: string(db.UID)},
		},
		StringData: map[string]string{"password": rand.Text()},
	}
	if err := controllerutil.SetControllerReference(db, secret, r.Scheme()); err != nil {
		return err
	}
	err = r.Create(ctx, secret)
	if err != nil && r.planted[BlindRetry] {
		return r.Create(ctx, secret)
	}
	return err
}

func hasSecret(ctx context.Context, reader client.Reader, db *Database) (bool, error) {
	secrets := &corev1.SecretList{}
	owned := client.MatchingLabels{ownerLabel: string(db.UID)}
	err := reader.List(ctx, secrets, client.InNamespace(db.Namespace), owned)
	return len(secrets.Items) > 0, err
}

func (r *reconciler) ensureConfig(ctx context.Context, db *Database) error {
	config := &corev1.ConfigMap{}
	return r.ensure(ctx, db, config, func() {
		config.Data = map[string]string{"replicas": fmt.Sprint(db.Spec.Replicas)}
	})
}

func (r *reconciler) ensureService(ctx context.Context, db *Database) error {
	service := &corev1.Service{}
	return r.ensure(ctx, db, service, func() {
		if len(service.Spec.Ports) == 0 {
			service.Spec.Ports = []corev1.ServicePort{{Port: 5432}}
			service.Spec.Selector = podLabels(db)
		}
	})
}

func (r *reconciler) ensureDeployment(ctx context.Context, db *Database) error {
	deployment := &appsv1.Deployment{}
	err := r.ensure(ctx, db, deployment, func() {
		deployment.Spec.Replicas = &db.Spec.Replicas
		if deployment.Spec.Selector == nil {
			deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: podLabels(db)}
			deployment.Spec.Template.Labels = podLabels(db)
			deployment.Spec.Template.Spec.Containers = []corev1.Container{{Name: "db", Image: "postgres"}}
		}
	})
	if err != nil || db.Status.Phase != "Starting" || deployment.Status.AvailableReplicas == 0 {
		return err
	}
	return r.finish(ctx, db)
}

// ensure makes or updates the child that bears the Database's name.
func (r *reconciler) ensure(ctx context.Context, db *Database, child client.Object, fill func()) error {
	child.SetName(db.Name)
	child.SetNamespace(db.Namespace)
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, child, func() error {
		if child.GetUID() != "" && !metav1.IsControlledBy(child, db) {
			return fmt.Errorf("%s of an earlier Database is still to be collected", child.GetName())
		}
		fill()
		return controllerutil.SetControllerReference(db, child, r.Scheme())
	})
	return err
}

func podLabels(db *Database) map[string]string {
	return map[string]string{"database": db.Name}
}
