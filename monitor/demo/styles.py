"""The one stylesheet of the made-up sites, so that the dashboard has a page to show as it looked."""

SITE_CSS = """
body { font: 15px/1.45 system-ui, sans-serif; color: #2b2622; background: #fbf8f4; }
ul { list-style: none; margin: 0; padding: 0; }
main { padding: 0 1rem; }
.site-header { display: flex; flex-wrap: wrap; gap: 0 1.5rem; padding: 1rem; background: #8c4a24; color: #fff; }
.menu, .breadcrumb, .pagination, .collection__toolbar { display: flex; flex-wrap: wrap; gap: 0 1rem; }
.submenu, .filters, .site-header form, .tile__media { display: none; }
.product-list, .tile-grid { display: grid; grid-template-columns: repeat(auto-fill, minmax(11rem, 1fr)); gap: .8rem; }
.product, .tile { padding: .7rem; background: #fff; border: 1px solid #e3d9cc; }
.tile { border-radius: 12px; }
.tile-grid { margin-top: 1rem; }
.product-title, .tile__name { margin: 0; font-size: 1rem; }
.tile__facts { display: grid; grid-template-columns: auto 1fr; gap: 0 .5rem; font-size: .85rem; color: #6b6259; }
.tile__facts dd { margin: 0; }
.tile__buy { display: flex; justify-content: space-between; }
.price, .money { font-weight: 700; color: #8c4a24; }
"""
