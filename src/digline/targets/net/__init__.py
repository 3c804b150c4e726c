"""Reaching a host: its address, secrets, limits and retries."""

from digline.targets.net.endpoint import shown
from digline.targets.net.hiding import is_variable_name, key_in
from digline.targets.net.secrecy import credentials_in, secrecy_of
