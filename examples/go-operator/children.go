package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const ownerLabel = "example.com/owner"

func (r *reconciler) ensureSecret(ctx context.Context, db *Database) error {
	// The name is generated, so the apiserver would accept a second one. Only a live read can tell.
	found, err := ownedSecrets(ctx, r.live, db)
	if len(found) > 0 && r.planted[NewPassword] && db.Status.Phase == "" && !r.passwords[db.UID] {
		return r.replacePassword(ctx, db, &found[0])
	}
	if err != nil || len(found) > 0 {
		return err
	}
	r.passwords[db.UID] = true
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

func ownedSecrets(ctx context.Context, reader client.Reader, db *Database) ([]corev1.Secret, error) {
	secrets := &corev1.SecretList{}
	owned := client.MatchingLabels{ownerLabel: string(db.UID)}
	err := reader.List(ctx, secrets, client.InNamespace(db.Namespace), owned)
	return secrets.Items, err
}

func (r *reconciler) replacePassword(ctx context.Context, db *Database, secret *corev1.Secret) error {
	secret.StringData = map[string]string{"password": rand.Text()}
	r.passwords[db.UID] = true
	return r.Update(ctx, secret)
}

func (r *reconciler) ensureConfig(ctx context.Context, db *Database) error {
	config := &corev1.ConfigMap{}
	err := r.ensure(ctx, db, db.Name, config, func() {
		if r.planted[SplitBrain] {
			metav1.SetMetaDataAnnotation(&config.ObjectMeta, "example.com/leader", identity)
		}
		isNew := config.UID == ""
		if r.planted[LostEdit] && !isNew && r.configured[db.UID] == db.Generation {
			return
		}
		level := db.Spec.LogLevel
		if r.planted[CreateOnly] && !isNew {
			level = config.Data["logLevel"]
		}
		config.Data = map[string]string{"replicas": fmt.Sprint(db.Spec.Replicas)}
		if level != "" {
			config.Data["logLevel"] = level
		}
	})
	if err != nil || !r.planted[LostEdit] || r.configured[db.UID] == db.Generation {
		return err
	}
	latest := &Database{}
	err = r.live.Get(ctx, client.ObjectKeyFromObject(db), latest)
	r.configured[db.UID] = latest.Generation
	return client.IgnoreNotFound(err)
}

func (r *reconciler) ensureService(ctx context.Context, db *Database) error {
	service := &corev1.Service{}
	err := r.ensure(ctx, db, db.Name, service, func() {
		ports := []corev1.ServicePort{port("db", 5432)}
		if db.Spec.TLS || r.planted[StickyPort] && len(service.Spec.Ports) > 1 {
			ports = append(ports, port("tls", 443))
		}
		service.Spec.Ports = ports
		service.Spec.Selector = podLabels(db)
	})
	if apierrors.IsInternalError(err) {
		return errors.Join(err, r.postNotice(ctx, db))
	}
	if err != nil {
		return err
	}
	return r.removeNotice(ctx, db)
}

// postNotice tells the Database's clients that it cannot be reached for now.
func (r *reconciler) postNotice(ctx context.Context, db *Database) error {
	r.notices[db.UID] = true
	return r.ensure(ctx, db, db.Name+"-notice", &corev1.ConfigMap{}, func() {})
}

func (r *reconciler) removeNotice(ctx context.Context, db *Database) error {
	notice := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: db.Name + "-notice", Namespace: db.Namespace}}
	if !r.planted[HastyCleanup] {
		return r.remove(ctx, db, notice.Name, notice)
	}
	if !r.notices[db.UID] {
		return nil
	}
	delete(r.notices, db.UID)
	return r.Delete(ctx, notice)
}

func (r *reconciler) ensureMetrics(ctx context.Context, db *Database) error {
	name := db.Name + "-metrics"
	service := &corev1.Service{}
	if db.Spec.Metrics {
		return r.ensure(ctx, db, name, service, func() {
			service.Spec.Ports = []corev1.ServicePort{port("metrics", 9187)}
			service.Spec.Selector = podLabels(db)
		})
	}
	if r.planted[LeftBehind] {
		return nil
	}
	return r.remove(ctx, db, name, service)
}

func (r *reconciler) ensureDeployment(ctx context.Context, db *Database) error {
	deployment := &appsv1.Deployment{}
	err := r.ensure(ctx, db, db.Name, deployment, func() {
		deployment.Spec.Replicas = &db.Spec.Replicas
		if deployment.Spec.Selector == nil {
			deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: podLabels(db)}
			deployment.Spec.Template.Labels = podLabels(db)
			// The default policy depends on the first image, and would not follow a later one.
			container := corev1.Container{Name: "db", ImagePullPolicy: corev1.PullIfNotPresent}
			deployment.Spec.Template.Spec.Containers = []corev1.Container{container}
		}
		if !r.planted[PatientRollout] || deployment.Status.UnavailableReplicas == 0 {
			deployment.Spec.Template.Spec.Containers[0].Image = cmp.Or(db.Spec.Image, "postgres")
		}
	})
	if err != nil || db.Status.Phase != "Starting" || deployment.Status.AvailableReplicas == 0 {
		return err
	}
	return r.finish(ctx, db)
}

// ensure makes or updates the child of this name.
func (r *reconciler) ensure(ctx context.Context, db *Database, name string, child client.Object, fill func()) error {
	child.SetName(name)
	child.SetNamespace(db.Namespace)
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, child, func() error {
		if child.GetUID() != "" && !metav1.IsControlledBy(child, db) && !r.planted[EagerAdoption] {
			return fmt.Errorf("%s of an earlier Database is still to be collected", child.GetName())
		}
		fill()
		return controllerutil.SetControllerReference(db, child, r.Scheme())
	})
	return err
}

// remove deletes the child of this name. One that the cache lacks brings another reconcile when it arrives.
func (r *reconciler) remove(ctx context.Context, db *Database, name string, child client.Object) error {
	if err := r.Get(ctx, client.ObjectKey{Namespace: db.Namespace, Name: name}, child); err != nil {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(r.Delete(ctx, child))
}

// port has the apiserver's defaults, so that a Service that is right needs no update.
func port(name string, number int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Port: number, TargetPort: intstr.FromInt32(number), Protocol: corev1.ProtocolTCP}
}

func podLabels(db *Database) map[string]string {
	return map[string]string{"database": db.Name}
}
