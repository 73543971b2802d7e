// Package workflow runs the steps in a Markdown file's runtime fence, in order.
// Each step is one broker.Run, so a workflow has no power that its steps lack.
// Relative paths start from the process's working folder.
package workflow
