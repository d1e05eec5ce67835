"""Harbour CRM: customers, orders, invoices and reports for a small wholesaler."""
