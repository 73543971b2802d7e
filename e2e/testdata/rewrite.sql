-- Changes nothing, to show that it is the edit that fails and not the editor.
UPDATE records SET record = record || '';
