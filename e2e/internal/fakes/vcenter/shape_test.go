package vcenter

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strings"
	"testing"
)

// The other tests send govmomi's requests through the check. This one is written as another client might write it.
const goodRequest = `<?xml version="1.0"?>
<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<s:Header/><s:Body><CloneVM_Task xmlns="urn:vim25">
  <_this type="VirtualMachine">vm-1</_this><folder type="Folder" xsi:type="ManagedObjectReference">group-1</folder><name>web</name>
  <spec>
    <location><diskMoveType>createNewChildDiskBacking</diskMoveType></location><template>false</template>
    <config>
      <numCPUs>2</numCPUs><memoryMB>2048</memoryMB>
      <deviceChange xsi:type="VirtualDeviceConfigSpec">
        <operation>add</operation><device xsi:type="VirtualVmxnet3"><key>-100</key><macAddress>m</macAddress></device>
      </deviceChange>
      <extraConfig xsi:type="OptionValue"><key>a</key><value xsi:type="xsd:string">b</value></extraConfig>
      <extraConfig xsi:type="OptionValue"><key>c</key></extraConfig>
    </config>
    <powerOn>0</powerOn>
  </spec>
</CloneVM_Task></s:Body></s:Envelope>`

func TestShapeCheckNamesEachMistake(t *testing.T) {
	if err := CheckShape([]byte(goodRequest)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, mistake, want string }{
		{"CloneVM_Task", "Clone_Task", "Clone_Task: unknown method"},
		{"CloneVM_Task", "OptionValue", "OptionValue: unknown method"},
		{"urn:vim25", "urn:vim", "wrong namespace"},
		{"numCPUs", "numCpus", "spec/config/numCpus: unknown element"},
		{">web<", "><b/><", "name/b: unknown element"},
		{"<numCPUs>2</numCPUs><memoryMB>2048</memoryMB>", "<memoryMB>2048</memoryMB><numCPUs>2</numCPUs>", "numCPUs: out of order, it belongs before memoryMB"},
		{"<key>-100</key><macAddress>m</macAddress>", "<macAddress>m</macAddress><key>-100</key>", "device/key: out of order"},
		{"<name>web</name>", "<name>a</name><name>b</name>", "name: may appear only once"},
		{"<template>false</template>", "", "spec/template: required element is missing"},
		{"<key>-100</key>", "", "device/key: required element is missing"},
		{` xsi:type="VirtualVmxnet3"`, "", "device: missing xsi:type"},
		{` xsi:type="xsd:string"`, "", "value: missing xsi:type"},
		{`xsi:type="VirtualVmxnet3"`, `type="VirtualVmxnet3"`, "device: missing xsi:type"},
		{"VirtualVmxnet3", "Vmxnet3", `device: unknown xsi:type "Vmxnet3"`},
		{"VirtualVmxnet3", "BaseVirtualDevice", "device: unknown xsi:type"},
		{"VirtualVmxnet3", "OptionValue", `"OptionValue" is not a VirtualDevice`},
		{"VirtualVmxnet3", "VirtualDisk", "macAddress: unknown element in VirtualDisk"},
		{"<spec>", `<spec xsi:type="VirtualMachineConfigSpec">`, "is not a VirtualMachineCloneSpec"},
		{"xmlns:xsi", "xmlns:other", `unknown attribute type of namespace "xsi"`},
		{` type="VirtualMachine"`, "", "_this: a reference needs the attribute type"},
		{">vm-1<", "><", `_this: "" is not a valid`},
		{">add<", ">Add<", `operation: "Add" is not a VirtualDeviceConfigSpecOperation`},
		{"createNewChildDiskBacking", "linked", `diskMoveType: "linked"`},
		{">false<", ">False<", `template: "False"`},
		{">2<", ">2.0<", `numCPUs: "2.0"`},
		{">2<", ">2147483648<", `numCPUs: "2147483648"`},
		{"xsd:string", "xsd:int", `value: "b"`},
		{"<config>", "<config>text", "config: text where elements belong"},
		{">web<", ">a&b<", "not XML"},
		{">web<", ">" + strings.Repeat("<a>", 100), "nested more than"},
		{"s:Body", "Body", "not a SOAP Envelope"},
	} {
		if err := CheckShape([]byte(strings.ReplaceAll(goodRequest, c.old, c.mistake))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q for %q: got %v, want %q", c.mistake, c.old, err, c.want)
		}
	}
}

func TestFrontRefusesBadShapesUnlessToldNotTo(t *testing.T) {
	for off, want := range map[bool]string{false: "InvalidRequestFault", true: "NotAuthenticatedFault"} {
		vc := must(Start(Options{NoShapeCheck: off}))
		defer vc.Close()
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(vc.CA()))
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
		res := must(client.Post("https://"+vc.Server()+"/sdk", "text/xml", strings.NewReader(strings.ReplaceAll(goodRequest, "numCPUs", "cpus"))))
		defer res.Body.Close()
		reply := string(must(io.ReadAll(res.Body)))
		if !strings.Contains(reply, want) || strings.Contains(reply, "config/cpus") == off || (len(vc.Violations()) == 0) != off {
			t.Errorf("with the check off=%v: violations %q, reply %s", off, vc.Violations(), reply)
		}
	}
}
