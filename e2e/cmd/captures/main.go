// Command captures reads recorded replies of real vCenters, decodes them with govmomi, and prints a line of JSON for each:
// the reply, and the facts that govmomi finds in it. `make captures` compares those with what our decoders find.
package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

type exchange struct {
	Request struct{ Body any }
	// The two recorders both put the text under "string".
	Response struct{ Body struct{ String string } }
}

var (
	templateTag = regexp.MustCompile(`<%.*?%>`)
	fetch       = regexp.MustCompile(`(?s)<Fetch .*?<_this[^>]*type="(\w+)"[^>]*>(.*?)</_this>\s*<prop[^>]*>(.*?)</prop>`)
	fetched     = regexp.MustCompile(`(?s)<FetchResponse[^>]*><returnval(.*)</returnval></FetchResponse>`)
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: captures FOLDER, which has a folder of gzipped VCR cassettes for each source")
	}
	files, _ := filepath.Glob(filepath.Join(os.Args[1], "*", "*.gz"))
	out := json.NewEncoder(os.Stdout)
	for _, file := range files {
		exchanges, err := read(file)
		if err != nil {
			log.Fatalf("%s: %v", file, err)
		}
		for i, e := range exchanges {
			body := rewrap(e)
			if !strings.Contains(body, ":Envelope") {
				continue
			}
			source := fmt.Sprintf("%s, reply %d", filepath.Base(file), i+1)
			method, facts, err := decode(body)
			if err == nil {
				err = out.Encode(map[string]any{"source": source, "method": method, "body": body, "facts": facts})
			}
			if err != nil {
				log.Fatalf("%s: %v", source, err)
			}
		}
	}
}

func read(file string) ([]exchange, error) {
	packed, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(unpacked)
	if err != nil {
		return nil, err
	}
	var cassette struct {
		Python []exchange `yaml:"interactions"`
		Ruby   []exchange `yaml:"http_interactions"`
	}
	err = yaml.Unmarshal(templateTag.ReplaceAll(text, nil), &cassette)
	return append(cassette.Python, cassette.Ruby...), err
}

// rewrap turns pyvmomi's way of reading one property into the reply that we would get.
func rewrap(e exchange) string {
	body := e.Response.Body.String
	asked, value := fetch.FindStringSubmatch(fmt.Sprint(e.Request.Body)), fetched.FindStringSubmatch(body)
	if asked == nil || value == nil {
		return body
	}
	return strings.Replace(body, value[0], fmt.Sprintf(`<RetrievePropertiesResponse xmlns="urn:vim25"><returnval><obj type="%s">%s</obj>`+
		`<propSet><name>%s</name><val%s</val></propSet></returnval></RetrievePropertiesResponse>`, asked[1], asked[2], asked[3], value[1]), 1)
}
