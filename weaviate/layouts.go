package weaviate

import "github.com/memgate/memgate/driver"

// LangChain is the layout of LangChain for Python, which is also the default.
func LangChain() driver.Layout { return driver.Layout{Text: "text"} }

// LangChainGo is the layout of langchaingo, whose searches pass over a record
// without its name space. Change Defaults["nameSpace"] if yours is not "default".
func LangChainGo() driver.Layout {
	return driver.Layout{Text: "text", Defaults: map[string]string{"nameSpace": "default"}}
}

// Mem0 is the layout of mem0.
func Mem0() driver.Layout { return driver.Layout{Text: "data"} }
