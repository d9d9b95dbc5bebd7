package process

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Ports are taken from below the range that Linux and macOS hand out by themselves.
const firstPort, portCount = 20000, 10000

// A Port is a loopback TCP port set aside for a child, which may open and close it any number of times.
//
// The kernel never picks the number by itself, and other environments on this machine skip it because we hold the
// UDP port of the same number. Asking for port 0 and closing it would leave a gap in which anyone could take it.
type Port struct {
	Number int
	claim  net.PacketConn
}

// ReservePorts sets aside count ports, until each is released or this process ends.
func ReservePorts(count int) ([]*Port, error) {
	var ports []*Port
	var err error
	for range portCount {
		port := &Port{Number: firstPort + rand.IntN(portCount)}
		if port.claim, err = net.ListenPacket("udp4", port.Addr()); err != nil {
			continue
		}
		var probe net.Listener
		if probe, err = net.Listen("tcp4", port.Addr()); err != nil {
			port.Release()
			continue
		}
		probe.Close()
		if ports = append(ports, port); len(ports) == count {
			return ports, nil
		}
	}
	for _, port := range ports {
		port.Release()
	}
	return nil, fmt.Errorf("finding %d free loopback ports: %w", count, err)
}

// Addr returns host:port.
func (p *Port) Addr() string { return "127.0.0.1:" + p.String() }

func (p *Port) String() string { return strconv.Itoa(p.Number) }

// Release lets others have the port.
func (p *Port) Release() { p.claim.Close() }
