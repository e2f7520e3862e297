apiVersion: v2
name: gadgets
version: 1.0.0
