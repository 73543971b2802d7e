package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"github.com/capbroker/capbroker/fault"
)

// requestTimeout bounds everything but a watch and an attached stream.
const requestTimeout = 30 * time.Second

const namespaceHint = "give --kube-namespace one of `kubectl get namespaces`"

// Client is safe for concurrent use.
type Client struct {
	Namespace string

	config *rest.Config
	rest   *rest.RESTClient
}

// Open finds the cluster as kubectl does: in $KUBECONFIG, in ~/.kube/config, or
// around this process. An empty name takes its default. It contacts nothing.
func Open(contextName, namespace string) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules, rules.WarnIfAllMissing = nil, false
	overrides := &clientcmd.ConfigOverrides{CurrentContext: contextName}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("no cluster is configured")
	}
	if err == nil && namespace == "" {
		namespace, _, err = loader.Namespace()
	}
	c := &Client{Namespace: namespace, config: config}
	if err == nil {
		c.rest, err = restClient(config)
	}
	if err != nil {
		return nil, fault.New(fault.Backend, "kubeconfig: %w", err).
			WithHint("set KUBECONFIG, and give --kube-context one of `kubectl config get-contexts`")
	}
	if flaws := validation.IsDNS1123Label(namespace); len(flaws) > 0 {
		return nil, fault.New(fault.Usage, "%q is not the name of a namespace", namespace).WithHint(namespaceHint)
	}
	return c, nil
}

func restClient(config *rest.Config) (*rest.RESTClient, error) {
	core, scheme := schema.GroupVersion{Version: "v1"}, runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, core)
	config.APIPath, config.GroupVersion, config.UserAgent = "/api", &core, "cap"
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	// The server's own flow control holds; the client's default is five requests a second.
	config.QPS = -1
	// Stderr and stdin are the guest's.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true
	}
	return rest.RESTClientFor(config)
}

// Server is the address of the API server, with no credential.
func (c *Client) Server() string { return c.rest.Get().URL().Host }

// Create returns the pod as the cluster admitted it.
func (c *Client) Create(ctx context.Context, pod *Pod) (*Pod, error) {
	body, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	var created Pod
	// Pods that are made at once race to update the namespace's quota, and a loser is not made.
	patience := wait.Backoff{Steps: 8, Duration: 20 * time.Millisecond, Factor: 2, Jitter: 1}
	return &created, retry.RetryOnConflict(patience, func() error {
		request := c.pods(c.rest.Post()).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
		return c.do(ctx, "create a pod", request, &created)
	})
}

// Shorten lowers a pod's activeDeadlineSeconds.
func (c *Client) Shorten(ctx context.Context, name string, seconds int64) error {
	body, err := json.Marshal(map[string]any{"spec": map[string]int64{"activeDeadlineSeconds": seconds}})
	if err != nil {
		return err
	}
	return c.do(ctx, "set the pod's deadline", c.pods(c.rest.Patch(types.MergePatchType)).Name(name).Body(body), nil)
}

// Delete removes a pod at once, if it exists.
func (c *Client) Delete(ctx context.Context, name string) error {
	err := c.do(ctx, "delete the pod", c.pods(c.rest.Delete()).Name(name).Param("gracePeriodSeconds", "0"), nil)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// NotRunning lists the first few hundred pods that match a label selector and are
// pending or over.
func (c *Client) NotRunning(ctx context.Context, labels string) ([]Pod, error) {
	var list podList
	request := c.pods(c.rest.Get()).Param("labelSelector", labels).Param("fieldSelector", "status.phase!=Running").Param("limit", "500")
	err := c.do(ctx, "list pods", request, &list)
	return list.Items, err
}

func (c *Client) pods(request *rest.Request) *rest.Request {
	return request.Namespace(c.Namespace).Resource("pods")
}

func (c *Client) do(ctx context.Context, action string, request *rest.Request, into any) error {
	result := request.Timeout(requestTimeout).Do(quiet(ctx))
	err := result.Error()
	if err == nil && into != nil {
		body, _ := result.Raw()
		err = json.Unmarshal(body, into)
	}
	return c.explain(action, err)
}

// quiet keeps the library's log off stderr.
func quiet(ctx context.Context) context.Context { return klog.NewContext(ctx, klog.Logger{}) }

func (c *Client) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	failure := fault.New(fault.Backend, "cannot %s in the namespace %s: %w", action, c.Namespace, err)
	switch message := err.Error(); {
	case apierrors.IsUnauthorized(err):
		return failure.WithHint("log in to the cluster again, until `kubectl auth whoami` works")
	case strings.Contains(message, "RuntimeClass"), strings.Contains(message, "runtimeClassName"):
		return failure.WithHint("give --kube-runtime-class one of `kubectl get runtimeclasses`")
	case strings.Contains(message, "exceeded quota"):
		return failure.WithHint("try again when fewer calls run, lower --memory or --cpus, or raise the quota")
	case apierrors.IsForbidden(err):
		return failure.WithHint("the account needs the role in deploy/jobs.yaml, in a namespace that admits restricted pods")
	case apierrors.IsNotFound(err):
		return failure.WithHint(namespaceHint)
	}
	return failure.WithHint("check that `kubectl get pods --namespace %s` works", c.Namespace)
}
