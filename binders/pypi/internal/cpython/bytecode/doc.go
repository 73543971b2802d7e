// Package bytecode compiles Python sources into a layer of __pycache__ files,
// inside sandboxes. A guest's root is read-only, so without that layer every
// call would compile all that it imports.
package bytecode
