name: report/summarize
type: talent
description: <img id="planted" src="x" onerror="document.title='ran'"> Summarize a report.
inputs:
  - {name: title, type: string, required: true}
run: {module: report}
