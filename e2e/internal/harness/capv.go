package harness

import "os"

// CAPV returns the path of CAPV's manager and the text of its manifest, which a live test is given by its environment.
func CAPV(t T) (binary string, manifests []byte) {
	t.Helper()
	binary = os.Getenv("CAPV_MANAGER")
	manifests, err := os.ReadFile(os.Getenv("CAPV_MANIFEST"))
	if binary == "" || err != nil {
		t.Fatalf("set CAPV_MANAGER to CAPV's manager and CAPV_MANIFEST to its infrastructure-components.yaml: %v", err)
	}
	return binary, manifests
}
