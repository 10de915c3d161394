"""A tiny MCP server for the scenes. Its orders are made up."""

from mcp.server import MCPServer

ORDERS = {number: number * 7 % 40 + 5 for number in range(1, 13)}
server = MCPServer("shop")


@server.tool()
def list_orders() -> str:
    """The numbers of all orders, separated by spaces."""
    return " ".join(map(str, ORDERS))


@server.tool()
def order_total(number: int) -> str:
    """The total of one order, in dollars."""
    return str(ORDERS[number])


if __name__ == "__main__":
    server.run()
