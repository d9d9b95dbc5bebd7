package vcenter

// Accounts and their sessions.

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// The account that every instance starts with.
const (
	Username = "capv@vsphere.local"
	Password = "correct-horse"
)

const (
	adminUser   = "harness"
	restSession = "/rest/com/vmware/cis/session"
	restToken   = "vmware-api-session-id"
)

type accounts struct {
	passwords  sync.Map // user to password
	restLogins sync.Map // token to user, for logins through the front
}

func (a *accounts) valid(login *types.Login) bool {
	password, ok := a.passwords.Load(login.UserName)
	return ok && password == login.Password
}

// trackREST follows logins and logouts, since the REST simulator does not show its sessions.
func (a *accounts) trackREST(r *http.Request, reply *httptest.ResponseRecorder) {
	if r.URL.Path != restSession || reply.Code != http.StatusOK {
		return
	}
	var token struct{ Value string }
	if r.Method == http.MethodDelete {
		a.restLogins.Delete(r.Header.Get(restToken))
	} else if user, _, ok := r.BasicAuth(); ok && json.Unmarshal(reply.Body.Bytes(), &token) == nil {
		a.restLogins.Store(token.Value, user)
	}
}

// SetPassword adds an account or changes its password. Its sessions live on, as in vCenter.
func (vc *VCenter) SetPassword(user, password string) { vc.accounts.passwords.Store(user, password) }

func (vc *VCenter) soapSessions(ctx *simulator.Context) (sessions []types.UserSession) {
	for _, s := range ctx.Session.Get(*vc.model.ServiceContent.SessionManager).(*simulator.SessionManager).SessionList {
		if s.UserName != adminUser {
			sessions = append(sessions, s)
		}
	}
	return sessions
}

// Sessions counts the live SOAP sessions of a user, or of all users if it is empty.
func (vc *VCenter) Sessions(user string) (n int) {
	vc.mu.Lock()
	defer vc.unlock()
	for _, s := range vc.soapSessions(vc.context()) {
		if user == "" || user == s.UserName {
			n++
		}
	}
	return n
}

// RESTSessions is Sessions for REST.
func (vc *VCenter) RESTSessions(user string) (n int) {
	for _, owner := range vc.accounts.restLogins.Range {
		if user == "" || user == owner {
			n++
		}
	}
	return n
}

// ExpireSessions ends every SOAP and REST session. Open waits end with NotAuthenticated.
func (vc *VCenter) ExpireSessions() {
	for token := range vc.accounts.restLogins.Range {
		logout := httptest.NewRequest(http.MethodDelete, restSession, nil)
		logout.Header.Set(restToken, token.(string))
		vc.forward(logout, nil, nil)
		vc.accounts.restLogins.Delete(token)
	}
	vc.mu.Lock()
	defer vc.unlock()
	ctx := vc.context()
	for _, s := range vc.soapSessions(ctx) {
		ctx.Map.SessionManager().TerminateSession(ctx, &types.TerminateSession{SessionId: []string{s.Key}})
		vc.endSession(s.Key)
	}
}
