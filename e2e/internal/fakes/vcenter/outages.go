package vcenter

// What can befall vCenter itself, or an account's view of it.

import (
	"crypto/tls"

	"github.com/vmware/govmomi/simulator"
)

// ChangeAddress moves the front to another port, and ends its connections. Server returns the new address; call neither
// while the other runs.
func (vc *VCenter) ChangeAddress() error {
	old := vc.servers[len(vc.servers)-1]
	address, err := vc.listen(vc.opts.Host, vc.serveFront, &tls.Config{GetCertificate: vc.trust.certificate, SessionTicketsDisabled: true})
	if err != nil {
		return err
	}
	vc.server = address
	return old.Close()
}

// Restart makes vCenter forget every task, session and connection. Running tasks go on, as they do on their hosts.
func (vc *VCenter) Restart() error {
	err := vc.do(func(ctx *simulator.Context) {
		for _, task := range ctx.Map.AllReference("Task") {
			vc.forgetTask(ctx, task.(*simulator.Task))
		}
	})
	vc.ExpireSessions()
	vc.CutConnections()
	return err
}

// HideFolder makes the folder at an inventory path look absent, as it does to an account without rights on it, until
// show is called. Hide its VMs first, and bring them back afterwards.
func (vc *VCenter) HideFolder(p string) (show func() error, err error) {
	var folder, parent *simulator.Folder
	err = vc.do(func(ctx *simulator.Context) {
		folder = find[*simulator.Folder](ctx, p)
		parent = get[*simulator.Folder](ctx, *folder.Parent)
		parent.ChildEntity = without(parent.ChildEntity, folder.Self)
		ctx.Map.Remove(ctx, folder.Self)
	})
	return func() error {
		return vc.do(func(ctx *simulator.Context) {
			parent.ChildEntity = append(parent.ChildEntity, folder.Self)
			ctx.Map.Put(folder)
		})
	}, err
}
