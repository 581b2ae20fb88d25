#defien A 1 //~ did you mean `define`?
#define B 1 + \ //~ only if nothing follows
