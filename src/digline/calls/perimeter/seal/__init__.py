"""The seal: on Linux, the kernel holds a child process and all that it starts to the perimeter.

Import it only to start one. A run with no perimeter needs none of it.
"""

from digline.calls.perimeter.seal.child import Child, Tell
