package machines

// Every spec field has a test of its effect. A new field fails here until it has one.

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/harness"
)

// provenBy lists, for each test of machines, accounts or placement, the fields whose effect it asserts. An entry also
// stands for the fields below it, unless a longer one does. The test, or a helper that it calls, must name each.
var provenBy = map[string]string{
	"TestAClusterThatCannotLogInSaysWhyAndRecovers":            "Cluster.thumbprint",
	"TestASharedSecretGoesWithItsLastUserUnlessOthersOwnIt":    "Cluster.identityRef",
	"TestAfterARenewalTheClustersThumbprintAloneIsChanged":     "Cluster.server",
	"TestTemplatesHandOnTheirMetadataAndTheClusterItsEndpoint": "Cluster.controlPlaneEndpoint ClusterTemplate.template MachineTemplate.template",
	"TestClusterModulesFollowTheirDeployment":                  "Cluster.clusterModules",
	"TestMachinesRunWhereThereCanBeNoModule":                   "Cluster.disableClusterModule",
	"TestAnIdentityServesTheNamespacesItAdmits":                "ClusterIdentity",
	"TestZonesAreOfferedAndPlaceTheirMachines":                 "Cluster.failureDomainSelector DeploymentZone FailureDomain.topology",
	"TestAMisconfiguredZoneSaysWhyAndIsLeftOut":                "FailureDomain.region FailureDomain.zone",
	"TestVMsJoiningOneGroupAtOnceLoseNoMember":                 "FailureDomain.topology.hosts",
	"TestAClustersLife":                                        "Machine.providerID VM.biosUUID VM.bootstrapRef",
	"TestAVMIsNamedAfterItsMachine":                            "Machine.naming",
	"TestAWindowsNameFitsNetBIOS":                              "Machine.os",
	"TestTheTaskLimitHoldsForEachVCenter":                      "Machine.server Machine.thumbprint",
	"TestEveryFormOfInventoryName":                             "Machine.template Machine.datacenter Machine.folder Machine.resourcePool Machine.datastore",
	"TestAFullCloneGetsItsCPUsMemoryAndDisks":                  "Machine.numCPUs Machine.numCoresPerSocket Machine.memoryMiB Machine.diskGiB Machine.additionalDisksGiB",
	"TestALinkedCloneNeedsASnapshot":                           "Machine.cloneMode Machine.snapshot",
	"TestDataDisksAndStoragePolicies":                          "Machine.dataDisks Machine.storagePolicyName",
	"TestHardwareVersionAndPCIDevicesComeBeforeTheFirstBoot":   "Machine.hardwareVersion Machine.pciDevices",
	"TestThePowerOffModes":                                     "Machine.powerOffMode Machine.guestSoftPowerOffTimeoutSeconds",
	"TestAddressesFromSeveralPools":                            "Machine.network.devices.addressesFromPools",
	"TestEveryNetworkSettingReachesTheGuest":                   "Machine.network",
	"TestDHCPAndStaticAddressesOnStandardAndDistributedNetworks": `Machine.network.devices.macAddr Machine.network.devices.mtu
		Machine.network.devices.gateway4 Machine.network.devices.nameservers Machine.network.devices.searchDomains`,
	"TestResourcesEncryptionKeysAndTags": `Machine.resources Machine.nestedHV Machine.ftEncryptionMode Machine.migrateEncryption
		Machine.cryptoKeyID Machine.cryptoProfile Machine.customVMXKeys Machine.tagIDs`,
}

func TestEverySpecFieldHasATest(t *testing.T) {
	t.Parallel()
	tests, unused := map[string]string{}, map[string]bool{}
	for test, entries := range provenBy {
		for _, entry := range strings.Fields(entries) {
			tests[entry], unused[entry] = test, true
		}
	}
	fields, functions := specFields(t), parseFunctions(t, "*_test.go", "../accounts/*_test.go", "../placement/*_test.go",
		"../../internal/harness/machines.go", "../../internal/fixture/*.go", "../../internal/object/kinds.go")
	for _, field := range fields {
		// A template's spec becomes that of its kind, and most of a VSphereVM's is a copy of its machine's.
		original := strings.Replace(field, "Template.template.spec.", ".", 1)
		if copied := strings.Replace(original, "VM.", "Machine.", 1); strings.HasPrefix(field, "VM.") && slices.Contains(fields, copied) {
			original = copied
		}
		entry := original
		for tests[entry] == "" && strings.Contains(entry, ".") {
			entry = entry[:strings.LastIndex(entry, ".")]
		}
		delete(unused, entry)
		test, words := tests[entry], map[string]bool{}
		functions.collectWords(test, words, map[string]bool{})
		keys := strings.Split(original, ".")
		switch name := keys[len(keys)-1]; {
		case test == "":
			t.Errorf("no test is listed for VSphere%s", field)
		case !words[name]:
			t.Errorf("%s is listed for VSphere%s, but does not exist or never names %s", test, field, name)
		}
	}
	harness.EqualJSON(t, "entries for no field", slices.Sorted(maps.Keys(unused)), nil)
}

// specFields lists the leaves under spec in the stored version of each CRD, such as "Machine.network.routes.via".
func specFields(t *testing.T) (fields []string) {
	var walk func(path string, schema apiextensions.JSONSchemaProps)
	walk = func(path string, schema apiextensions.JSONSchemaProps) {
		if schema.Items != nil {
			schema = *schema.Items.Schema
		}
		if len(schema.Properties) == 0 {
			fields = append(fields, path)
		}
		for name, property := range schema.Properties {
			walk(path+"."+name, property)
		}
	}
	files, _ := filepath.Glob("../../../crds/vsphere*.yaml")
	harness.EqualJSON(t, "CRDs", len(files), 8)
	for _, file := range files {
		var crd apiextensions.CustomResourceDefinition
		text, err := os.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(text, &crd)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, version := range crd.Spec.Versions {
			if version.Storage {
				walk(strings.TrimPrefix(crd.Spec.Names.Kind, "VSphere"), version.Schema.OpenAPIV3Schema.Properties["spec"])
			}
		}
	}
	return harness.Sorted(fields...)
}

// functionIndex holds functions and methods by their bare name.
type functionIndex map[string][]*ast.FuncDecl

func parseFunctions(t *testing.T, patterns ...string) functionIndex {
	index := functionIndex{}
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for _, declaration := range parsed.Decls {
				if function, ok := declaration.(*ast.FuncDecl); ok {
					index[function.Name.Name] = append(index[function.Name.Name], function)
				}
			}
		}
	}
	return index
}

// keyOrPath matches a string literal that is a key or a path, and so not a message.
var keyOrPath = regexp.MustCompile(`^"[\w.]+"$`)

// collectWords adds the keys in the string literals of a function and of those that it calls.
func (index functionIndex) collectWords(name string, words, visited map[string]bool) {
	if visited[name] {
		return
	}
	visited[name] = true
	for _, function := range index[name] {
		ast.Inspect(function.Body, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.BasicLit:
				for word := range strings.SplitSeq(strings.Trim(keyOrPath.FindString(node.Value), `"`), ".") {
					words[word] = true
				}
			case *ast.CallExpr:
				if selector, ok := node.Fun.(*ast.SelectorExpr); ok {
					index.collectWords(selector.Sel.Name, words, visited)
				} else if identifier, ok := node.Fun.(*ast.Ident); ok {
					index.collectWords(identifier.Name, words, visited)
				}
			}
			return true
		})
	}
}
