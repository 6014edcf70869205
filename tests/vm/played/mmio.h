/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Forced into Intel's uncore driver, whose "mappings" are then the physical addresses themselves.
 */
#include <linux/io.h>
#include <linux/pci.h>

u64 played_readq(const void __iomem *address);
void played_writel(u32 value, void __iomem *address);
void played_copy(void *to, const void __iomem *from, size_t size);

#undef ioremap
#undef iounmap
#undef readl
#undef readq
#undef writel
#undef memcpy_fromio
#define ioremap(address, size) ((void __iomem *)(unsigned long)(address))
#define iounmap(address) ((void)(address))
#define readl(address) ((u32)played_readq(address))
#define readq played_readq
#define writel played_writel
#define memcpy_fromio played_copy
