package vcenter

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vapi/tags"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

func (b *bed) ping(ctx context.Context) error {
	_, err := methods.GetCurrentTime(ctx, b.client)
	return err
}

func TestInstancesAreIndependent(t *testing.T) {
	slow := newBed(t, Options{CloneTime: time.Hour})
	must(slow.startClone(Template, "web", types.VirtualMachineCloneSpec{}))
	t.Run("others", func(t *testing.T) {
		for i := range 3 {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				t.Parallel()
				b := newBed(t, Options{})
				b.clone("web", types.VirtualMachineConfigSpec{})
				b.equal([]int{len(b.vc.VMs()), b.vc.Calls()["CloneVM_Task"], b.vc.Sessions("")}, []int{1, 1, 1})
			})
		}
	})
	slow.equal([]any{slow.vc.VMs(), slow.vc.Tasks()[0].State}, []any{[]VM{}, "running"})
}

func TestAccountsAndSessions(t *testing.T) {
	b := newBed(t, Options{})
	rest := b.rest()
	b.vc.SetPassword("other", "old")
	other := must(b.login("other", "old"))
	b.vc.SetPassword("other", "new")
	_, err := b.login("other", "old")
	b.faults(err, &types.InvalidLogin{})
	b.equal([]int{b.vc.Sessions(""), b.vc.Sessions("other"), b.vc.RESTSessions("")}, []int{2, 1, 1})
	b.ok(other.Logout(b.ctx))
	b.equal(b.vc.Sessions(""), 1)

	b.vc.ExpireSessions()
	b.faults(b.ping(b.ctx), &types.NotAuthenticated{})
	b.equal([]any{b.vc.Sessions(""), b.vc.RESTSessions(""), must(rest.Session(b.ctx)) == nil}, []any{0, 0, true})
	must(methods.GetCurrentTime(b.ctx, b.vc.Admin()))
}

func TestRenewedCertificateKeepsItsCA(t *testing.T) {
	b := newBed(t, Options{})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(b.vc.CA()))
	old := b.vc.Thumbprint()
	b.ok(b.vc.RenewCertificate())
	conn := must(tls.Dial("tcp", b.vc.Server(), &tls.Config{RootCAs: roots}))
	defer conn.Close()
	leaf := conn.ConnectionState().PeerCertificates[0]
	b.equal([]any{soap.ThumbprintSHA256(leaf), soap.ThumbprintSHA1(leaf), old == b.vc.Thumbprint()}, []any{b.vc.Thumbprint(), b.vc.ThumbprintSHA1(), false})
	b.equal(b.ping(b.ctx) == nil, false) // still pinned to the old one
}

func TestDroppedRequestAndLostReply(t *testing.T) {
	b := newBed(t, Options{})
	var forwarded []string
	b.vc.AfterCall(func(r Request) { forwarded = append(forwarded, r.Method) })
	b.vc.Inject(Fault{Kind: Drop, Method: "CloneVM_Task", Times: 1})
	b.vc.Inject(Fault{Kind: LoseReply, Method: "CloneVM_Task", Times: 1})
	for _, name := range []string{"dropped", "lost"} {
		_, err := b.startClone(Template, name, types.VirtualMachineCloneSpec{})
		b.equal(errors.Is(err, io.EOF), true)
	}
	b.eventually("the clone is made", func() bool { return len(b.vc.VMs()) > 0 })
	b.equal([]any{len(b.vc.Tasks()), b.vc.VMs()[0].Name, b.vc.Calls()["CloneVM_Task"]}, []any{1, "lost", 2})
	b.equal(forwarded, []string{"CloneVM_Task"})
}

func TestRefusedCallsAndFailedTasks(t *testing.T) {
	b := newBed(t, Options{})
	vm, other := b.foreign("web"), b.foreign("other")
	denial := b.vc.Inject(Fault{Kind: Refuse, This: vm.ID, Privilege: "VirtualMachine.Interact.PowerOn"})
	_, err := b.object(vm).PowerOn(b.ctx)
	var denied *types.NoPermission
	fault.As(err, &denied)
	b.equal([]any{denied.PrivilegeId, *denied.Object}, []any{"VirtualMachine.Interact.PowerOn", vm.Ref()})
	b.ok(b.wait(b.object(other).PowerOn(b.ctx)))
	b.vc.ClearFault(denial)

	b.vc.Inject(Fault{Kind: FailTask, Times: 1, Type: "InsufficientResourcesFault", Message: "a <full> host"})
	b.ok(b.ping(b.ctx))
	b.failsWith(b.wait(b.object(vm).PowerOn(b.ctx)), "a <full> host")
	b.equal([]string{b.vm("web").Power, b.vc.Tasks("PowerOnVM_Task")[1].State}, []string{"poweredOff", "error"})
	b.ok(b.wait(b.object(vm).PowerOn(b.ctx)))

	rest := b.rest()
	b.vc.Inject(Fault{Kind: Refuse, Skip: 1, Type: "NoPermission"})
	b.ok(b.ping(b.ctx))
	_, err = tags.NewManager(rest).ListCategories(b.ctx)
	b.failsWith(err, "403")
	b.failsWith(Fault{Kind: Refuse, Type: "VirtualDisk"}.Validate(), "VirtualDisk")
}

func TestLatencyAndDelayHoldCalls(t *testing.T) {
	b := newBed(t, Options{})
	timesOut := func() bool {
		ctx, cancel := context.WithTimeout(b.ctx, 100*time.Millisecond)
		defer cancel()
		return errors.Is(b.ping(ctx), context.DeadlineExceeded)
	}
	b.vc.SetLatency(time.Hour)
	b.equal(timesOut(), true)
	b.vc.SetLatency(0)
	b.vc.Inject(Fault{Kind: Delay, Delay: time.Hour})
	b.equal(timesOut(), true)
	b.vc.ClearFaults()
	b.ok(b.ping(b.ctx))
}

func TestSilenceHoldsNewCallsAndOpenWaits(t *testing.T) {
	b := newBed(t, Options{})
	vm := b.foreign("web")
	w := b.watch(vm)
	w.next()
	open := background(func() error { _, err := w.wait(nil); return err })
	b.eventually("the wait is open", func() bool { return b.vc.Streams().Waiting == 1 })
	silence := b.vc.Silence()
	b.ok(b.vc.Rename(vm.ID, "renamed"))
	ping := background(func() error { return b.ping(b.ctx) })
	b.eventually("both are at the front", func() bool { return b.vc.Streams().Waiting == 0 && b.vc.FaultHits(silence) == 1 })
	select {
	case <-open:
		t.Fatal("the open wait was answered")
	case <-ping:
		t.Fatal("the new call was answered")
	case <-time.After(100 * time.Millisecond):
	}
	b.vc.ClearFault(silence)
	b.ok(errors.Join(<-open, <-ping))
}

func TestRecordingIsBounded(t *testing.T) {
	b := newBed(t, Options{})
	b.vc.ResetCalls()
	for range maxRecorded + 1 {
		b.ok(b.ping(b.ctx))
	}
	b.equal([]int{b.vc.TotalCalls(), len(b.vc.Requests(""))}, []int{maxRecorded + 1, maxRecorded})
}
