"""All that depends on the operating system. The hook imports from here, so this file imports nothing."""
