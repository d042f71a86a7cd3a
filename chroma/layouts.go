package chroma

import "github.com/memgate/memgate/driver"

// LangChain is the layout of LangChain for Python, which is also the default:
// the text is the document.
func LangChain() driver.Layout { return driver.Layout{Text: document} }

// LangChainGo is the layout of langchaingo. If its store was given a name
// space, set Defaults["nameSpace"] to it, so that it finds what memgate adds.
func LangChainGo() driver.Layout { return driver.Layout{Text: document, Defaults: map[string]string{}} }

// PraisonAI is the layout of PraisonAI's memory, whose trust labels memgate reads.
func PraisonAI() driver.Layout { return driver.Layout{Text: document} }

// Mem0 is the layout of mem0, which keeps the text in the metadata key data.
func Mem0() driver.Layout { return driver.Layout{Text: "data"} }
