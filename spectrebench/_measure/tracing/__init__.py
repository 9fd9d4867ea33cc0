"""Recording a real program's file I/O, through strace, as a trace that fio can replay."""
