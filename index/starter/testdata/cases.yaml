# Awkward input, and the output that it gives or a part of the error that refuses it.
- {id: csv/to-json, input: {text: "sep=|\na,b|c\n1,2|3\n"}, output: {data: [{"a,b": "1,2", c: "3"}], columns: ["a,b", c]}}
- {id: csv/to-json, input: {text: "Report;\na;b\n1;2\n"}, error: set skip_rows}
- {id: csv/to-json, input: {text: "a,b;c\n1,2;3\n"}, error: set delimiter}
- {id: csv/to-json, input: {text: "a,b\n1,2\n3\n"}, error: row 3 has only 1 of 2 cells}
- {id: csv/to-json, input: {file: "data:;base64,YQrp"}, error: set encoding}
- {id: csv/to-json, input: {file: "data:;base64,YQrp", encoding: cp1252}, output: {data: [{a: é}], columns: [a]}}
- {id: csv/to-json, input: {file: /data/absent.csv}, error: --mount}
- {id: date/parse, input: {text: 01/02/2024}, error: set order to DMY for 2024-02-01 or MDY for 2024-01-02}
- {id: date/parse, input: {text: 12/25/2024, order: DMY}, error: not a day of the calendar}
- {id: date/parse, input: {text: March 2024}, error: has no day}
- {id: date/parse, input: {text: Monday 5 March 2024}, error: is a Tuesday}
- {id: date/parse, input: {text: 5 March 2024 10:00 UTC+3}, output: {date: "2024-03-05T10:00:00+03:00"}}
- {id: date/convert-timezone, input: {date: "2024-11-03T01:30", timezone: America/New_York, to: UTC}, error: occurs twice}
- {id: json/to-xlsx, input: {data: [], save_as: /tmp/lost.xlsx}, error: would vanish}
- {id: math/evaluate, input: {text: "print(1)"}, error: there is no function print}
- {id: math/evaluate, input: {text: 9^9^9}, error: more than 4000 digits}
- {id: sql/query, input: {data: [{a: 1}], query: DELETE FROM data}, error: only SELECT}
- id: sql/query
  input: {data: [{a: "007", b: "1.5"}, {a: "8", b: "123456789012345678"}], query: SELECT * FROM data}
  output: {data: [{a: "007", b: 1.5}, {a: "8", b: 123456789012345678}], columns: [a, b]}
- {id: template/render, input: {template: "{{ data.__class__ }}", data: {}}, error: unsafe}
- {id: xml/to-json, input: {text: "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>"}, error: entities are disabled}
- {id: xml/xpath, input: {text: "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>", query: /a}, error: EntitiesForbidden}
- {id: yaml/to-json, input: {text: "!!python/name:len"}, error: could not determine a constructor}
- id: yaml/to-json
  input: {text: "[0.12345678901234567890123, 9007199254740993]"}
  output: {data: ["0.12345678901234567890123", 9007199254740993]}
