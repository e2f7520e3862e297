package main

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Database is a Secret, a ConfigMap, a Service, a Deployment and a record outside the cluster.
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DatabaseSpec   `json:"spec"`
	Status            DatabaseStatus `json:"status"`
}

// DatabaseSpec is what the user asks for.
type DatabaseSpec struct {
	Replicas int32  `json:"replicas"`
	Image    string `json:"image,omitempty"`
	LogLevel string `json:"logLevel,omitempty"`
	// TLS adds a port to the Service.
	TLS bool `json:"tls,omitempty"`
	// Metrics adds a Service of its own.
	Metrics bool `json:"metrics,omitempty"`
}

// DatabaseStatus is how far the operator has got.
type DatabaseStatus struct {
	// Phase goes from empty through Starting to Ready, or to Failed.
	Phase string `json:"phase,omitempty"`
	// Record names the record outside the cluster.
	Record string `json:"record,omitempty"`
}

// DatabaseList is a list of Databases.
type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Database `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (db *Database) DeepCopyObject() runtime.Object {
	copied := *db
	db.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// DeepCopyObject implements runtime.Object.
func (list *DatabaseList) DeepCopyObject() runtime.Object {
	copied := &DatabaseList{TypeMeta: list.TypeMeta, ListMeta: *list.DeepCopy()}
	for _, db := range list.Items {
		copied.Items = append(copied.Items, *db.DeepCopyObject().(*Database))
	}
	return copied
}

func addDatabaseTypes(scheme *runtime.Scheme) {
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Database{}, &DatabaseList{})
	metav1.AddToGroupVersion(scheme, version)
}
