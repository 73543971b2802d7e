package cluster

import (
	"time"
)

// Pod has the fields of a v1 Pod that the backend sets or reads.
type Pod struct {
	Metadata Metadata `json:"metadata"`
	// Spec is JSON as it is decoded, so that nothing that the cluster adds is hidden.
	Spec   map[string]any `json:"spec"`
	Status Status         `json:"status,omitzero"`
	// Gone says that the pod was deleted, and that this was its last state.
	Gone bool `json:"-"`
}

type podList struct {
	Metadata Metadata
	Items    []Pod
}

// Metadata is part of an ObjectMeta.
type Metadata struct {
	Name              string            `json:"name"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	UID               string            `json:"uid,omitempty"`
	ResourceVersion   string            `json:"resourceVersion,omitempty"`
	CreationTimestamp time.Time         `json:"creationTimestamp,omitzero"`
	DeletionTimestamp time.Time         `json:"deletionTimestamp,omitzero"`
}

// Cause is the cluster's word for a state, and its sentence.
type Cause struct{ Reason, Message string }

// Status is part of a PodStatus.
type Status struct {
	Cause
	Phase             string
	Conditions        []Condition
	ContainerStatuses []Container
}

// Condition is part of a PodCondition.
type Condition struct {
	Cause
	Type, Status string
}

// Container is part of a ContainerStatus.
type Container struct {
	ImageID, ContainerID string
	State                struct {
		Waiting    *Cause
		Running    *struct{}
		Terminated *struct {
			Cause
			ExitCode int
		}
	}
}

// Container is the status of the pod's only container, or zero if there is none yet.
func (p *Pod) Container() Container {
	if len(p.Status.ContainerStatuses) == 0 {
		return Container{}
	}
	return p.Status.ContainerStatuses[0]
}

// Condition finds the condition of this type, if it has this status.
func (p *Pod) Condition(kind, status string) *Cause {
	for _, condition := range p.Status.Conditions {
		if condition.Type == kind && condition.Status == status {
			return &condition.Cause
		}
	}
	return nil
}

// Over is true of a pod that has no process and never will.
func (p *Pod) Over() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

// Succeeded is true of a container that has exited with status 0.
func (c Container) Succeeded() bool {
	return c.State.Terminated != nil && c.State.Terminated.ExitCode == 0
}
