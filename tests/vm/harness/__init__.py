"""Builds, boots and drives the QEMU guests."""
