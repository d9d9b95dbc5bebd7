// Package ipam is a small IPAM provider for the IPAddressClaims that name one of its Pools. It behaves as Cluster API's
// in-cluster provider does, also where that is inconvenient:
//
//   - A claim gets the lowest free address, so one that was just released is the next to be given out.
//   - An address is released as soon as its claim has a deletionTimestamp, whatever other finalizers the claim has.
//   - An IPAddress outlives a claim whose finalizers were removed, and one that is removed by force is allocated again.
//   - Nothing happens while the Cluster, the Pool or the claim is paused.
//
// Beyond that, it reports a Ready condition on each claim, as other providers do.
package ipam

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"capv-rs/e2e/internal/object"
)

// CRD defines the Pool kind.
//
//go:embed pool.yaml
var CRD []byte

const (
	// Finalizer keeps a claim until its address has been released.
	Finalizer = "ipam.cluster.x-k8s.io/ReleaseAddress"
	// AddressFinalizer keeps an IPAddress until its claim is deleted.
	AddressFinalizer = "ipam.cluster.x-k8s.io/ProtectAddress"
)

// provider has one worker and reads live, so it cannot hand an address out twice.
type provider struct {
	client.Client
	cache client.Reader
}

// Run serves a management cluster until ctx ends.
func Run(ctx context.Context, cluster *rest.Config, scheme *runtime.Scheme, log logr.Logger) error {
	mgr, err := manager.New(cluster, manager.Options{
		Scheme: scheme, Logger: log,
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	live, err := client.New(cluster, client.Options{Scheme: scheme, Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	p := provider{live, mgr.GetCache()}
	allClaims := handler.EnqueueRequestsFromMapFunc(p.claimsInNamespace)
	deleted := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(event.UpdateEvent) bool { return false },
	}
	pauseChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return paused(e.ObjectOld.(*clusterv1.Cluster)) != paused(e.ObjectNew.(*clusterv1.Cluster))
	}}
	err = builder.ControllerManagedBy(mgr).
		For(&ipamv1.IPAddressClaim{}).
		// An IPAddress has the name of its claim, and one that goes may be what another claim waits for.
		Watches(&ipamv1.IPAddress{}, &handler.EnqueueRequestForObject{}).
		Watches(&ipamv1.IPAddress{}, handler.EnqueueRequestsFromMapFunc(p.unboundClaims), builder.WithPredicates(deleted)).
		Watches(object.New(object.Pool, "", nil).Unstructured, allClaims).
		Watches(&clusterv1.Cluster{}, allClaims, builder.WithPredicates(pauseChanged)).
		Complete(p)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (p provider) claimsInNamespace(ctx context.Context, changed client.Object) []reconcile.Request {
	return p.claims(ctx, changed.GetNamespace(), func(ipamv1.IPAddressClaim) bool { return true })
}

func (p provider) unboundClaims(ctx context.Context, changed client.Object) []reconcile.Request {
	return p.claims(ctx, changed.GetNamespace(), func(claim ipamv1.IPAddressClaim) bool {
		return !meta.IsStatusConditionTrue(claim.Status.Conditions, "Ready")
	})
}

func (p provider) claims(ctx context.Context, namespace string, wanted func(ipamv1.IPAddressClaim) bool) (requests []reconcile.Request) {
	var claims ipamv1.IPAddressClaimList
	if err := p.cache.List(ctx, &claims, client.InNamespace(namespace)); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "listing claims")
	}
	for _, claim := range claims.Items {
		if wanted(claim) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&claim)})
		}
	}
	return requests
}

func hasPausedAnnotation(o client.Object) bool {
	_, found := o.GetAnnotations()[object.PausedAnnotation]
	return found
}

func paused(cluster *clusterv1.Cluster) bool {
	return cluster.Spec.Paused != nil && *cluster.Spec.Paused || hasPausedAnnotation(cluster)
}

func (p provider) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	return reconcile.Result{}, client.IgnoreNotFound(p.reconcile(ctx, request.NamespacedName))
}

func (p provider) reconcile(ctx context.Context, key client.ObjectKey) error {
	claim := &ipamv1.IPAddressClaim{}
	if err := p.Get(ctx, key, claim); err != nil {
		return err
	}
	if claim.Spec.PoolRef.APIGroup != object.Pool.GVK().Group || claim.Spec.PoolRef.Kind != object.Pool.Name || hasPausedAnnotation(claim) {
		return nil
	}
	deleting := claim.DeletionTimestamp != nil
	if name := cmp.Or(claim.Spec.ClusterName, claim.Labels[object.ClusterNameLabel]); name != "" {
		cluster := &clusterv1.Cluster{}
		err := p.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: name}, cluster)
		// A claim whose Cluster is gone gets no address, but can still give one back.
		if deleting {
			err = client.IgnoreNotFound(err)
		}
		if err != nil || paused(cluster) {
			return err
		}
	}
	if !deleting && controllerutil.AddFinalizer(claim, Finalizer) {
		if err := p.Update(ctx, claim); err != nil {
			return err
		}
	}
	pool := object.New(object.Pool, claim.Spec.PoolRef.Name, nil)
	err := p.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: pool.GetName()}, pool.Unstructured)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return err
	case hasPausedAnnotation(pool):
		return nil
	case deleting:
		return p.release(ctx, claim)
	case err == nil:
		return p.bind(ctx, claim, pool)
	case claim.Status.AddressRef.Name == "":
		return p.report(ctx, claim, metav1.ConditionFalse, "PoolNotReady", fmt.Sprintf("pool %s does not exist", claim.Spec.PoolRef.Name))
	}
	return nil
}
