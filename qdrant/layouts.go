package qdrant

import "github.com/memgate/memgate/driver"

// LangChainGo is the layout of langchaingo, which is also the default.
func LangChainGo() driver.Layout { return driver.Layout{Text: "content"} }

// LangChain is the layout of LangChain for Python.
func LangChain() driver.Layout { return driver.Layout{Text: "page_content", Metadata: "metadata"} }

// Eino is the layout of eino-ext.
func Eino() driver.Layout { return driver.Layout{Text: "content", Metadata: "metadata"} }

// Mem0 is the layout of mem0.
func Mem0() driver.Layout { return driver.Layout{Text: "data"} }
