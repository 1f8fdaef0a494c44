"""Tools at the model boundary: how they are offered, and how calls are read. Nothing here runs one."""
