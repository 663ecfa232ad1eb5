"""Dempster-Shafer evidence on the frame {SITE, NO SITE}, after Ducke's GRASS modules."""
