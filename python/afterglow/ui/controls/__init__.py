"""Everything around the plots: menus, bars, tables and dialogs."""
