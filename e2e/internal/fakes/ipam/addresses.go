package ipam

// Giving a claim its IPAddress, and taking it back.

import (
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"capv-rs/e2e/internal/object"
)

// addressOf returns the claim's IPAddress, which has no UID if it does not exist yet.
func (p provider) addressOf(ctx context.Context, claim *ipamv1.IPAddressClaim) (*ipamv1.IPAddress, error) {
	address := &ipamv1.IPAddress{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name}}
	return address, client.IgnoreNotFound(p.Get(ctx, client.ObjectKeyFromObject(address), address))
}

func (p provider) release(ctx context.Context, claim *ipamv1.IPAddressClaim) error {
	if !controllerutil.RemoveFinalizer(claim, Finalizer) {
		return nil
	}
	address, err := p.addressOf(ctx, claim)
	if err != nil {
		return err
	}
	if controllerutil.RemoveFinalizer(address, AddressFinalizer) {
		if err := client.IgnoreNotFound(p.Update(ctx, address)); err != nil {
			return err
		}
	}
	if err := client.IgnoreNotFound(p.Delete(ctx, address)); err != nil {
		return err
	}
	return p.Update(ctx, claim)
}

// bind goes by the IPAddress and not by the claim's status, which a move or a restore drops.
func (p provider) bind(ctx context.Context, claim *ipamv1.IPAddressClaim, pool object.Object) error {
	address, err := p.addressOf(ctx, claim)
	if err != nil {
		return err
	}
	stored := address.DeepCopy()
	poolOwner := pool.AsOwner()
	poolOwner.Controller, poolOwner.BlockOwnerDeletion = new(false), new(true)
	address.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(claim, object.IPAddressClaim.GVK()), poolOwner}
	if cluster, found := claim.Labels[object.ClusterNameLabel]; found {
		metav1.SetMetaDataLabel(&address.ObjectMeta, object.ClusterNameLabel, cluster)
	}
	controllerutil.AddFinalizer(address, AddressFinalizer)

	if address.UID == "" {
		free, err := p.lowestFree(ctx, pool)
		if err != nil {
			return err
		}
		if !free.IsValid() {
			return p.report(ctx, claim, metav1.ConditionFalse, "PoolExhausted", fmt.Sprintf("pool %s has no free address", pool.GetName()))
		}
		address.Spec = ipamv1.IPAddressSpec{
			ClaimRef: ipamv1.IPAddressClaimReference{Name: claim.Name}, PoolRef: claim.Spec.PoolRef,
			Address: free.String(), Prefix: new(int32(pool.Int("spec.prefix"))), Gateway: pool.Str("spec.gateway"),
		}
		if err := p.Create(ctx, address); err != nil {
			return err
		}
	} else if !reflect.DeepEqual(address, stored) {
		if err := p.Update(ctx, address); err != nil {
			return err
		}
	}
	return p.report(ctx, claim, metav1.ConditionTrue, "Ready", "")
}

// lowestFree returns the zero address if the pool has none left.
func (p provider) lowestFree(ctx context.Context, pool object.Object) (netip.Addr, error) {
	var addresses ipamv1.IPAddressList
	if err := p.List(ctx, &addresses, client.InNamespace(pool.GetNamespace())); err != nil {
		return netip.Addr{}, err
	}
	taken := map[string]bool{pool.Str("spec.gateway"): true}
	for _, address := range addresses.Items {
		if address.Spec.PoolRef.Name == pool.GetName() {
			taken[address.Spec.Address] = true
		}
	}
	var free []netip.Addr
	for _, text := range pool.Strings("spec.addresses") {
		candidate, err := netip.ParseAddr(text)
		if err != nil {
			return netip.Addr{}, fmt.Errorf("spec.addresses of %s: %w", pool, err)
		}
		if !taken[candidate.String()] {
			free = append(free, candidate)
		}
	}
	if len(free) == 0 {
		return netip.Addr{}, nil
	}
	return slices.MinFunc(free, netip.Addr.Compare), nil
}

// report writes the claim's status if it has changed.
func (p provider) report(ctx context.Context, claim *ipamv1.IPAddressClaim, status metav1.ConditionStatus, reason, message string) error {
	ready := metav1.Condition{Type: "Ready", Status: status, Reason: reason, Message: message, ObservedGeneration: claim.Generation}
	changed := meta.SetStatusCondition(&claim.Status.Conditions, ready)
	if status == metav1.ConditionTrue && claim.Status.AddressRef.Name != claim.Name {
		claim.Status.AddressRef.Name, changed = claim.Name, true
	}
	if !changed {
		return nil
	}
	return p.Status().Update(ctx, claim)
}
