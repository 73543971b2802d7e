UPDATE records SET record = replace(record, '"exitCode":3', '"exitCode":0');
