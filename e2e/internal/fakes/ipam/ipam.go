// Package ipam is a small IPAM provider. It binds the IPAddressClaims that name one of its Pools, as the Cluster API
// contract asks and the in-cluster provider does.
package ipam

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// Finalizer keeps a claim until its address has been released.
const Finalizer = "ipam.cluster.x-k8s.io/ReleaseAddress"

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
	waiting := handler.EnqueueRequestsFromMapFunc(p.waitingClaims)
	pauseChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return paused(e.ObjectOld.(*clusterv1.Cluster)) != paused(e.ObjectNew.(*clusterv1.Cluster))
	}}
	err = builder.ControllerManagedBy(mgr).
		For(&ipamv1.IPAddressClaim{}).
		Watches(&ipamv1.IPAddress{}, waiting, builder.WithPredicates(predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }})).
		Watches(object.New(object.Pool, "", nil).Unstructured, waiting).
		Watches(&clusterv1.Cluster{}, waiting, builder.WithPredicates(pauseChanged)).
		Complete(p)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// waitingClaims returns the claims beside changed that have work left.
func (p provider) waitingClaims(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
	var claims ipamv1.IPAddressClaimList
	if err := p.cache.List(ctx, &claims, client.InNamespace(changed.GetNamespace())); err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "listing claims")
	}
	for _, claim := range claims.Items {
		if claim.Status.AddressRef.Name == "" || claim.DeletionTimestamp != nil || !slices.Contains(claim.Finalizers, Finalizer) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&claim)})
		}
	}
	return requests
}

func paused(cluster *clusterv1.Cluster) bool {
	return cluster.Spec.Paused != nil && *cluster.Spec.Paused || metav1.HasAnnotation(cluster.ObjectMeta, object.PausedAnnotation)
}

func (p provider) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	claim := &ipamv1.IPAddressClaim{}
	if err := p.Get(ctx, request.NamespacedName, claim); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if claim.Spec.PoolRef.APIGroup != object.Pool.GVK().Group || claim.Spec.PoolRef.Kind != object.Pool.Name {
		return reconcile.Result{}, nil
	}
	if name := cmp.Or(claim.Spec.ClusterName, claim.Labels[object.ClusterNameLabel]); name != "" {
		cluster := &clusterv1.Cluster{}
		err := p.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: name}, cluster)
		// The address of a Cluster that is gone can still be given back.
		if gone := apierrors.IsNotFound(err); paused(cluster) || err != nil && !(gone && claim.DeletionTimestamp != nil) {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	if claim.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(p.release(ctx, claim))
	}
	return reconcile.Result{}, p.bind(ctx, claim)
}

func (p provider) release(ctx context.Context, claim *ipamv1.IPAddressClaim) error {
	if !controllerutil.RemoveFinalizer(claim, Finalizer) {
		return nil
	}
	address := &ipamv1.IPAddress{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name}}
	if err := client.IgnoreNotFound(p.Delete(ctx, address)); err != nil {
		return err
	}
	return p.Update(ctx, claim)
}

func (p provider) bind(ctx context.Context, claim *ipamv1.IPAddressClaim) error {
	if controllerutil.AddFinalizer(claim, Finalizer) {
		if err := p.Update(ctx, claim); err != nil {
			return err
		}
	}
	if claim.Status.AddressRef.Name != "" {
		return nil
	}
	pool := object.New(object.Pool, claim.Spec.PoolRef.Name, nil)
	err := p.Get(ctx, client.ObjectKey{Namespace: claim.Namespace, Name: pool.GetName()}, pool.Unstructured)
	if apierrors.IsNotFound(err) {
		return p.report(ctx, claim, metav1.ConditionFalse, "PoolNotReady", fmt.Sprintf("pool %s does not exist", claim.Spec.PoolRef.Name))
	} else if err != nil {
		return err
	}

	// A claim that was moved or restored has lost its status, but its address came along under the same name.
	address := &ipamv1.IPAddress{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name}}
	if err := p.Get(ctx, client.ObjectKeyFromObject(address), address); apierrors.IsNotFound(err) {
		free, err := p.freeAddress(ctx, pool)
		if err != nil {
			return err
		}
		if free == "" {
			return p.report(ctx, claim, metav1.ConditionFalse, "PoolExhausted", fmt.Sprintf("pool %s has no free address", pool.GetName()))
		}
		address.Labels = claim.Labels
		address.Spec = ipamv1.IPAddressSpec{
			ClaimRef: ipamv1.IPAddressClaimReference{Name: claim.Name}, PoolRef: claim.Spec.PoolRef,
			Address: free, Prefix: new(int32(pool.Int("spec.prefix"))), Gateway: pool.Str("spec.gateway"),
		}
	} else if err != nil {
		return err
	}
	address.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(claim, object.IPAddressClaim.GVK()),
		pool.AsOwner(),
	}
	if address.UID == "" {
		err = p.Create(ctx, address)
	} else {
		err = p.Update(ctx, address)
	}
	if err != nil {
		return err
	}
	claim.Status.AddressRef.Name = address.Name
	return p.report(ctx, claim, metav1.ConditionTrue, "Ready", "")
}

func (p provider) freeAddress(ctx context.Context, pool object.Object) (string, error) {
	var addresses ipamv1.IPAddressList
	if err := p.List(ctx, &addresses, client.InNamespace(pool.GetNamespace())); err != nil {
		return "", err
	}
	taken := map[string]bool{}
	for _, address := range addresses.Items {
		if address.Spec.PoolRef.Name == pool.GetName() {
			taken[address.Spec.Address] = true
		}
	}
	for _, candidate := range pool.Strings("spec.addresses") {
		if !taken[candidate] {
			return candidate, nil
		}
	}
	return "", nil
}

func (p provider) report(ctx context.Context, claim *ipamv1.IPAddressClaim, status metav1.ConditionStatus, reason, message string) error {
	ready := metav1.Condition{Type: "Ready", Status: status, Reason: reason, Message: message, ObservedGeneration: claim.Generation}
	if !meta.SetStatusCondition(&claim.Status.Conditions, ready) && status == metav1.ConditionFalse {
		return nil
	}
	return p.Status().Update(ctx, claim)
}
