# A few rules that make the plant which --plant names safe and nonblocking, and block no more.
format: 1
grammar: {rules: blocks}
stop: {patience: 14}
