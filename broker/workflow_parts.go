package broker

import (
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/isolation/builtin"
)

// workflowBuiltins join the native functions, and are bound as "native:SYMBOL".
func workflowBuiltins() builtin.Table { return nil }

func workflowBinders() []binder.MetabolicBinder { return nil }
