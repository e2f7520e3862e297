package main

// A Bug is a mistake that shows only when something goes wrong, or when a Database is changed.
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
	// CreateOnly writes the log level only into a new ConfigMap.
	CreateOnly Bug = "create-only"
	// StickyPort adds the port for TLS, and never takes it away.
	StickyPort Bug = "sticky-port"
	// LeftBehind keeps the Service for metrics when those are turned off.
	LeftBehind Bug = "left-behind"
	// LostEdit takes the latest generation for the one that it has just written into the ConfigMap.
	LostEdit Bug = "lost-edit"
	// LateChild goes on to the ConfigMap after it has let a Database go.
	LateChild Bug = "late-child"
	// PatientRollout changes no image while a rollout is under way, even one that can never finish.
	PatientRollout Bug = "patient-rollout"
	// NewPassword replaces a password that another process made, unless the status shows progress.
	NewPassword Bug = "new-password"
	// HastyCleanup tries only once to remove the notice of an error.
	HastyCleanup Bug = "hasty-cleanup"
	// SplitBrain goes on working after it has lost its lease, and each leader signs the ConfigMap.
	SplitBrain Bug = "split-brain"
	// UndyingChild goes on making the ConfigMap of a Database that it has let go, but that is still being deleted.
	UndyingChild Bug = "undying-child"
	// EagerAdoption trusts the cache that a Database is still there, and adopts children that have been orphaned.
	EagerAdoption Bug = "eager-adoption"
)

var bugs = []Bug{
	BlindRetry, EarlyStatus, RandomRecord, IgnoredTombstone, TrustedCache, EarlyFinalizer,
	CreateOnly, StickyPort, LeftBehind, LostEdit, LateChild, PatientRollout, NewPassword, HastyCleanup, SplitBrain,
	UndyingChild, EagerAdoption,
}
